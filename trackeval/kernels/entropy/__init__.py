"""The length of a code for whole-number columns, behind `mi`. Read `tree.py` first."""
