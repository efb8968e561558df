"""The fast and slow windows that the sweep tries."""

PAIRS = [(fast, slow) for fast in range(2, 22) for slow in range(22, 122, 2)]
# Running every pair would take the peer minutes. These are spread evenly over both windows.
PEER_PAIRS = [PAIRS[50 * row + row * 17 % 50] for row in range(20)]
