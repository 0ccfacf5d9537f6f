class(S,"wolf") :- holds(S,"fangs").  % support 80, precision 100.0%
class(S,"dog") :- sample(S), not class(S,"wolf").  % support 80, precision 100.0%
#show class/2.
% neurosym {"format": "neurosym.theory", "version": 1, "digest": "48e7e06eebb5e9c5", "labels": null, "fidelity": 1.0, "search": {"form": "dnf", "rows": 160, "candidates": 1, "optimal": true, "tested": 80, "notes": []}, "curve": [], "figures": [[80, 1.0], [80, 1.0]]}
