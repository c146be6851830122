# Both inventories read the group_vars beside the script.
site_port: 8080
site_url: "http://{{ ansible_host }}:{{ site_port }}"
admin_token: "{{ vault_admin_token }}"
