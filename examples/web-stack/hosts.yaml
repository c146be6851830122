login:
  user: deploy
balancer: www.example.com
db: db.example.com
apps:
  app1: app1.example.com
  app2: app2.example.com
  app3: app3.example.com
