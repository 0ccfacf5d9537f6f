% The worlds around one sample: its concepts with any of them changed, and all that follows.
%
%   input(N)           node N is a concept that the sample may or may not have
%   gate(G,Low,High)   node G holds when its true terms weigh between Low and High
%   term(G,N,V,W)      gate G counts weight W when node N has value V (1 or 0)
%   nogood(G)          gate G must not hold
#external was(N) : input(N).       % the sample's own values
#external waived(G) : nogood(G).   % constraints that are not enforced on this sample

% Generate
{ true(N) } :- input(N).
{ true(G) } :- gate(G,_,_).

% Define
changed(N) :- input(N), true(N), not was(N).
changed(N) :- input(N), not true(N), was(N).
fires(G) :- gate(G,Low,High),
    Low <= #sum { W,N,1 : term(G,N,1,W), true(N); W,N,0 : term(G,N,0,W), not true(N) } <= High.

% Test. Guessing a gate and checking it keeps the sums free of recursion.
:- fires(G), not true(G).
:- gate(G,_,_), true(G), not fires(G).
:- nogood(G), true(G), not waived(G).

% Stay near the sample: under this heuristic a model's changes are subset-minimal.
#heuristic changed(N) : input(N). [1,false]

% Display
#show changed/1.
