all:
  vars:
    ansible_user: deploy
  children:
    balancers:
      hosts:
        lb1: {ansible_host: 192.0.2.20}
    web:
      hosts:
        web1: {ansible_host: 192.0.2.21}
        web2: {ansible_host: 192.0.2.22}
        web3: {ansible_host: 192.0.2.23}
