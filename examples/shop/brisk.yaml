ranking:
  boards:
    # What is selling right now, guarded against bulk buyers.
    default: {window: 24h, decay: 0.9, buyer_cap: 5, min_buyers: 2, fallback: {window: 7d, below_units: 20}}
    month: {window: 30d, metric: revenue}
