% The smallest reason that the counterexamples so far leave open.
%
% A counterexample changes some concepts and gets another class, so each reason keeps at least
% one of them. Such sets arrive between solving steps, as constraints on keep/1.
%
%   input(N)   a concept that a reason may keep

% Generate
{ keep(N) } :- input(N).

% Optimise
#minimize { 1,N : keep(N) }.

% Display
#show keep/1.
