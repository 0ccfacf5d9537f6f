% The verdict on each reliance: "shortcut", "belongs" or "open".
%
% The network gives:  relies(C,K)       it leans on concept C for class K
%                     twin(C,K,D,J)     "D for J" is the same question as "C for K"
% The data gives:     proved(C,K)       cancelling C makes the model clearly more accurate
% The user gives:     answered(C,K,V)   a sentence, such as "wolf must not depend on snow"
%                     known(C,K,V)      belongs/2 or must_not_depend/2 in a knowledge base
#defined relies/2. #defined twin/4. #defined proved/2. #defined answered/3. #defined known/3.

% define: every ground for a verdict, and the concept that it speaks of
ground(C,K,V,"answer",C)       :- relies(C,K), answered(C,K,V).
ground(C,K,V,"knowledge",C)    :- relies(C,K), known(C,K,V).
ground(C,K,V,"twin",D)         :- relies(C,K), twin(C,K,D,J), answered(D,J,V).
ground(C,K,V,"twin",D)         :- relies(C,K), twin(C,K,D,J), known(D,J,V).
ground(C,K,"shortcut","data",C) :- relies(C,K), proved(C,K).
ground(C,K,"shortcut","twin",D) :- relies(C,K), twin(C,K,D,J), proved(D,J).

% define: what the user says outranks the data, and a prohibition outranks a permission
rank("answer",8). rank("knowledge",6). rank("twin",4). rank("data",2).
force("shortcut",1). force("belongs",0).
strength(C,K,V,G,D,R+F) :- ground(C,K,V,G,D), rank(G,R), force(V,F).
outranked(C,K,S) :- strength(C,K,_,_,_,S), strength(C,K,_,_,_,T), T > S.
because(C,K,G,D) :- strength(C,K,_,G,D,S), not outranked(C,K,S).

% define: whatever has no ground is a question for the user
verdict(C,K,V)      :- strength(C,K,V,_,_,S), not outranked(C,K,S).
verdict(C,K,"open") :- relies(C,K), not because(C,K,_,_).

% display
#show verdict/3.
#show because/4.
