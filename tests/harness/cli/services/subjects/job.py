"""Carries out one order. argv[1] may name a defect of saga.py, or "gives-up" when started again."""

import sys

import saga

defect, journal = "".join(sys.argv[1:]), saga.load()
if journal and defect == "gives-up":
    sys.exit(1)
sys.exit(saga.carry_out(journal, "order-7", defect) != "done")
