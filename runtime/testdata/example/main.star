greeting = null_resource("greeting").provision("say", [local_exec("echo hello")])

output("shouted", greeting.stdout.upper())
