% Whether a world gets the class in question, K. Goes with worlds.lp.
%
%   rule(I,G,K)     the I-th of rules(R) rules gives class K when gate G holds
%   score(S,K,B)    class K has B points, and
%   points(S,N,W)   W more when node N holds
%   asked(K)        the class in question

% The first rule that fires decides.
reached(0).
reached(I+1) :- reached(I), rule(I,G,_), not true(G).
class(K) :- reached(I), rule(I,G,K), true(G).

% If none fires, the first of the highest scores decides.
lead(S,T,N,W-V) :- asked(K), score(S,K,_), points(S,N,W), points(T,N,V), S != T.
lead(S,T,N,W)   :- asked(K), score(S,K,_), points(S,N,W), score(T,_,_), not points(T,N,_).
lead(S,T,N,-V)  :- asked(K), score(S,K,_), points(T,N,V), not points(S,N,_).
beaten(S) :- asked(K), score(S,K,B), score(T,_,C), T < S,
    #sum { W,N : lead(S,T,N,W), true(N) } <= C-B.
beaten(S) :- asked(K), score(S,K,B), score(T,_,C), T > S,
    #sum { W,N : lead(S,T,N,W), true(N) } < C-B.
class(K) :- rules(R), reached(R), asked(K), score(S,K,_), not beaten(S).
