login:
  user: deploy
servers:
  web1: web1.example.com
  web2: web2.example.com
  web3: web3.example.com
team:
  alice: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA7kDqPMfmDzJ3cvCKfBG5ZxXo9cR2mBbpZ8oGQwYF1a alice
