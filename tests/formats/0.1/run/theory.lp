class(S,"wolf") :- holds(S,"snow").  % support 79, precision 96.2%
class(S,"dog") :- sample(S), not class(S,"wolf").  % support 81, precision 98.8%
#show class/2.
% neurosym {"format": "neurosym.theory", "version": 1, "digest": "f4c6d219b27049cf", "labels": null, "fidelity": 1.0, "search": {"form": "dnf", "rows": 160, "candidates": 1, "optimal": true, "tested": 80, "notes": []}, "curve": [], "figures": [[79, 0.9620253164556962], [81, 0.9876543209876543]]}
