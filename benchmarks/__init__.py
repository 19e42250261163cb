"""`make bench`: tszoo beside its peers, and every public call at three sizes."""
