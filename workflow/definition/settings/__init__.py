"""Every setting of `flow.cylc` and `global.cylc`, declared once as data."""
