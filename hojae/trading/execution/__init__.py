"""Working an order over minutes, after Fang et al., "Universal Trading for Order Execution with Oracle Policy
Distillation"."""
