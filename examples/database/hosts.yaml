login:
  user: deploy
servers:
  db1: db1.example.com
  db2: db2.example.com
clients: 10.0.0.0/24
