column_test("size > 7","size",">","7").
column_test("coat = b","coat","=","b").
class(S,"7") :- holds(S,"size > 7"), not holds(S,"coat = b").  % support 69, precision 100.0%
class(S,"3") :- sample(S), not class(S,"7").  % support 131, precision 100.0%
#show class/2.
% neurosym {"format": "neurosym.theory", "version": 1, "digest": "b769ce2d4cc587b4", "labels": {"3": 3, "7": 7}, "fidelity": 1.0, "search": {"form": "dnf", "rows": 200, "candidates": 1, "optimal": true, "tested": 200, "notes": []}, "curve": [], "figures": [[69, 1.0], [131, 1.0]]}
