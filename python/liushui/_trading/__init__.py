"""What a strategy is written with: `Strategy`, `Broker`, `Rules`, and the built-in strategies."""
