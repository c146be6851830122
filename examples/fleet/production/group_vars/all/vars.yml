greeting: Hello
max_connections: 200
