"""The numerical core, from a design to an estimate. It sees only arrays and small records."""
