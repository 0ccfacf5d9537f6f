% The fewest changes to one picture's objects that give it another class.
%
% place(P)          a box: that of an object, or an empty one in which an object could be put
% was(P,C)          the category of the object that is there
% offered(C)        a category that an object may get
% stands(R,P,Q)     the spatial relation R holds between two places
% crowds(P,Q)       two objects cannot be in both places
% follows(C)        the concept C holds just if some object has that category
% wanted(C)         the class to reach
% The theory, its arrangements and the other concepts of the sample are given as they are.

% Generate
{ category(P,C) : offered(C); category(P,C) : was(P,C) } 1 :- place(P).

% Define
object(S,P) :- sample(S), category(P,_).
between(R,P,Q) :- stands(R,P,Q), object(_,P), object(_,Q).
left_of(P,Q) :- between("left_of",P,Q).
above(P,Q) :- between("above",P,Q).
inside(P,Q) :- between("inside",P,Q).
touching(P,Q) :- between("touching",P,Q).
near(P,Q) :- between("near",P,Q).
larger(P,Q) :- between("larger",P,Q).
holds(S,C) :- sample(S), follows(C), category(_,C).

changed(P) :- was(P,C), not category(P,C).
changed(P) :- category(P,C), not was(P,C).

% Test
:- crowds(P,Q), object(_,P), object(_,Q).
:- sample(S), wanted(C), not class(S,C).

% Optimise: few changes; then rather remove or replace an object than add one.
#minimize { 1@2,P : changed(P) }.
#minimize { 1@1,P : changed(P), object(_,P); 1@1,P,new : changed(P), not was(P,_) }.

% Display
#show changed/1.
#show category/2.
#show holds/2.
