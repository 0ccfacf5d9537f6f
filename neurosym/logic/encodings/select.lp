% Choose the rules that describe the labels in the fewest bits.
%
% candidate(R,B)  rule R costs B; of the rules in use, the lowest R that covers a row decides it
% fixed(R)        R is always in use: it gives the default
% group(G,B)      G is a set of rows with one label and the same covering rules; an error costs B
% helps(G,R)      R covers G and gives its label
% hurts(G,R)      R covers G and gives another label
% room(N)         the rules in use may have N literals, of which
% size(R,L)       R has L
#defined hurts/2. #defined room/1. #defined size/2.

% Generate
{ use(R) } :- candidate(R,_).

% Define
use(R) :- fixed(R).
right(G) :- helps(G,R), use(R), not use(Q) : hurts(G,Q), Q < R.

% Test
:- room(N), #sum { L,R : use(R), size(R,L) } > N.

% Optimise
:~ use(R), candidate(R,B). [B,rule,R]
:~ group(G,B), not right(G). [B,group,G]

% Display
#show use/1.
