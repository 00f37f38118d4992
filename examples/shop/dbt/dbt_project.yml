name: shop
version: "1.0"
profile: shop
flags:
  send_anonymous_usage_stats: false
