holds(S,"wild") :- holds(S,"fangs"), holds(S,"snow").
fires(S,1,"wolf") :- holds(S,"wild"), holds(S,"état \"x\"").
fires(S,2,"fox") :- sample(S), 2 <= #sum { 1,1 : holds(S,"fangs"); 1,2 : holds(S,"snow"); 1,3 : not holds(S,"état \"x\"") } <= 2.
score(S,3,"dog",P-1) :- sample(S), P = #sum { 3,1 : holds(S,"snow") }.
score(S,4,"cat",P+0) :- sample(S), P = #sum { 1,1 : holds(S,"état \"x\"") }.
fires(S,N,C) :- best(S,P), score(S,N,C,P).
best(S,P) :- sample(S), P = #max { Q : score(S,_,_,Q) }.
class(S,C) :- fires(S,N,C), N = #min { M : fires(S,M,_) }.
#show class/2.
% neurosym {"format": "neurosym.theory", "version": 1, "digest": "3ee23d2106dd0225", "labels": null, "fidelity": null, "search": null, "curve": [], "figures": [[null, null], [null, null], [null, null], [null, null]]}
