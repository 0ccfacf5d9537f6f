% What anyone knows about the toy trains. It says nothing about their classes.

% Define: concepts that follow from the ones a detector sees.
holds(S,"freight") :- holds(S,"logs").
holds(S,"freight") :- holds(S,"coal").
holds(S,"long_freight") :- holds(S,"long"), holds(S,"freight").
holds(S,"steam_passenger") :- holds(S,"steam"), holds(S,"coach").

% Define: a scene has at most one concept of each kind.
kind("background",("meadow";"desert";"snow")).
kind("load",("logs";"coal")).
kind("wagon",("tanker";"coach")).
clash(S,A,B) :- kind(K,A), kind(K,B), A < B, holds(S,A), holds(S,B).

% Test: no true or imagined scene has a clash. Detectors do err; query clash/3 to list where.
:- clash(S,_,_).
