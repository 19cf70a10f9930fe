"""The modulations that the encoder tells apart, and how much is said of one."""

import numpy as np

# Each with its family. The last is noise, which has neither.
MODULATIONS = {
    "carrier": "carrier",
    **{f"OOK {code}": "OOK" for code in ("PWM", "PPM", "Manchester", "NRZ", "Morse", "pulsed")},
    **dict.fromkeys(("2FSK", "4FSK", "MFSK"), "FSK"),
    **dict.fromkeys(("BPSK", "QPSK", "8PSK"), "PSK"),
    **dict.fromkeys(("16QAM", "32QAM", "64QAM", "256QAM"), "QAM"),
    **{family: family for family in ("OFDM", "chirp", "AM", "SSB", "FM", "")},
}
_NAMES, _FAMILIES = np.array(list(MODULATIONS)), np.array(list(MODULATIONS.values()))
_SURE_OF_FAMILY = 0.7
_SURE_OF_DETAIL = 0.85


def modulation_text(chances: np.ndarray) -> str:
    """As much as `chances` over `MODULATIONS` allow one to say: "4FSK", only "FSK", or nothing."""
    of_family = (_FAMILIES[:, None] == _FAMILIES) @ chances
    if of_family.max() < _SURE_OF_FAMILY:
        return ""
    return str(_NAMES[chances.argmax()] if chances.max() >= _SURE_OF_DETAIL else _FAMILIES[of_family.argmax()])
