# Nothing that a resource or a module gives can be seen before its tasks have ended.
#
#     starprov plan     # runs nothing, and does not look for release.txt
#     starprov apply

def build():
    builder = null_resource("builder", provision = [
        local_exec(["sleep 0.5", "echo v1 > release.txt"]),
    ])
    return {"builder": builder.id}

release = module("release", build)

# Reading the module's output waits for the module, its slow command included.
null_resource("announce", triggers = {"builder": release.builder}, provision = [
    local_exec("cp release.txt announced.txt"),
])

# So does reading an id.
signer = null_resource("signer", depends_on = [release], provision = [
    local_exec(["sleep 0.5", "echo signed > signature.txt"]),
])

null_resource("publish", triggers = {"signer": signer.id}, provision = [
    local_exec("cat release.txt signature.txt > published.txt"),
])

# A file that is still to be made is read once it is.
output("version", read_file("release.txt", depends_on = [release]).strip())
