# Run `starprov plan` to see what this would do, and `starprov apply` to do it.
# `starprov doc NAME` describes any function used here.

greeting = var("greeting", default = "hello", help = "Try --var greeting=howdy")

# A loopback instance is an SSH server on this machine, with a folder of its own.
# For a real machine, write: instance("web", ssh("web.example.com", user = "deploy"))
web = loopback.instance("web")

# A task runs again only when something that it would do has changed.
web.provision("greet", [
    file("greeting.txt", content = "%s from %s\n" % (greeting, web.host)),
    remote_exec("cat greeting.txt"),
])

output("host", web.host)
