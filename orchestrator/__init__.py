"""Launch, placement, the round barrier, the fault plan and aggregation."""
