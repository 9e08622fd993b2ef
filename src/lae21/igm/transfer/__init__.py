"""Photon-conserving transfer of ionizing radiation through hydrogen, by discrete ordinates."""
