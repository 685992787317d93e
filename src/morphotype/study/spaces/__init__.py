"""Each space, joined to the records that it needs: fitted on one group, and able to place new subjects."""
