site:
  port: 8080
  backends:
    /api: 127.0.0.1:9000
    /shop: 127.0.0.1:9001
