"""Machines and containers, and the instances behind them."""
