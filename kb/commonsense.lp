% Bridges from common sense to a run. Give ConceptNet too, or write these facts yourself:
%
%   isa(K,P)        class K is a kind of P
%   belongs(C,K)    concept C is a true feature of K
%   context(C,K)    C is only found in the same place as K
#defined isa/2. #defined belongs/2. #defined context/2. #defined denied/2.
#defined rule/3. #defined cites/2. #defined decided_by/2.

% Define: kinds nest, and a sample is of every kind that its label is.
isa(K,Q) :- isa(K,P), isa(P,Q).
kind_of(S,P) :- label(S,K), isa(K,P).

% Define: a feature of a kind is a feature of the classes under it, unless it is denied of them.
feature(C,K) :- belongs(C,K).
feature(C,K) :- belongs(C,P), isa(K,P), not denied(C,K).

% Define: rule N cites a concept that is mere surroundings for its class.
scenery(C,K) :- context(C,K), not feature(C,K).
suspect_rule(N,C) :- rule(N,K,_), cites(N,C), scenery(C,K).

% Define: samples worth a look.
right_for_a_wrong_reason(S,C) :- label(S,K), predicted(S,K), class(S,K), decided_by(S,N),
    suspect_rule(N,C), holds(S,C).
misled_by(S,C) :- label(S,L), predicted(S,K), K != L, scenery(C,K), holds(S,C).
lacks_feature(S,C) :- predicted(S,K), feature(C,K), concept(C), not holds(S,C).
