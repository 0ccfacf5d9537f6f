% What holds in a knowledge base before and after an edit of a language model.
%
% The base gives:  given(Subject,Relation,Object)   what is stated outright
%                  rules for fact/3                 what follows from other facts
% The edit gives:  edit(Subject,Relation,Object)    takes the place of what was given

% define
replaced(S,R) :- edit(S,R,_).
fact(S,R,O) :- given(S,R,O), not replaced(S,R).
fact(S,R,O) :- edit(S,R,O).
