# site(), banner() and stamp() come from the Go program beside this script, and so does the provider "tickets".

tickets = provider("tickets")
change = tickets.ticket("change", title = "Deploy the site")

instance("web", site("web"), provision = [
    banner(change.id),
    remote_exec("cat motd"),
    stamp("live"),
    stamp("retired", when = "destroy"),
])

output("ticket", change.id)
