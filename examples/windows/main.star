# Sets up any number of Windows hosts: a file, then three steps with a restart between each.
# It really restarts them.
#
#   export STARPROV_VAR_password=...
#   starprov apply --var 'hosts=["10.0.0.11", "10.0.0.12"]'

hosts = var("hosts", type = "list", help = "the hosts' names or addresses")
user = var("user", default = "Administrator")
password = var("password", secret = True)

def stage(name):
    return remote_exec(name = name, script = "stage.ps1", args = ["-Stage", name], cwd = r"C:\Setup")

def set_up(host):
    machine = instance(host, winrm(host, user = user, password = password))
    return machine.provision("setup", [
        file(r"C:\Setup\settings.json", content = json.encode({"host": host, "peers": hosts})),
        stage("prepare"),
        reboot(),
        stage("install"),
        reboot(),
        stage("finish"),
    ])

output("reports", {host: set_up(host).stdout for host in hosts})
