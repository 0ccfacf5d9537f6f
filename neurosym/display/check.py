"""A release check as plain text."""

from neurosym.display.figures import Summary, share_text

_VERDICTS = {
    "sound": "Sound: in {subject}, no shortcut is back, none is new, and no accuracy is lost.",
    "failed": "FAILED: {subject} is not sound.",
    "cannot tell": "Cannot tell: this data does not show whether {subject} is sound.",
}
_SHORTCUTS = {"sound": "not back", "failed": "BACK", "cannot tell": "cannot tell"}
_ACCURACY = {"sound": "kept", "failed": "LOST", "cannot tell": "cannot tell"}


def _shortcut(shortcut: Summary) -> str:
    pair, now = f"{shortcut['concept']} for {shortcut['target']}", shortcut["now"]
    if now is None:
        return f"{pair}: cannot tell, as this data does not part them."
    turned = shortcut["back"] and now["value"] * shortcut["was"] < 0
    state = "REVERSED" if turned else _SHORTCUTS[shortcut["status"]]
    return (
        f"{pair}: {state}. Its pull is {share_text(now, '+.0%')}, and was {shortcut['was']:+.0%}."
    )


def check_text(check: Summary) -> str:
    """The verdict, and then each of its parts."""
    kept, balanced = check["kept"], check["kept"]["balanced"]
    accuracy = f"Class-balanced accuracy: {_ACCURACY[kept['status']]}. "
    accuracy += f"It is {share_text(balanced['after'])}"
    if kept["against"] != check["subject"]:
        accuracy += f", {share_text(balanced['change'], '+.0%')} against {kept['against']}"
    parts = [
        *map(_shortcut, check["shortcuts"]),
        *(f"{concept} for {name}: a NEW shortcut." for concept, name in check["new_shortcuts"]),
        f"{accuracy}.",
    ]
    return "\n".join(
        [
            _VERDICTS[check["status"]].format(**check),
            *(f"  {part}" for part in parts),
            f"Accuracy {share_text(check['accuracy'])}.",
            f"The rules give the same class on {share_text(check['fidelity'])}.",
            *(f"Note: {note}" for note in check["notes"]),
        ]
    )
