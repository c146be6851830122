# A provider that is configured by an earlier step, in a single apply.
#
#   starprov apply --var server=https://HOST:6443 --var ca_file=ca.crt --var token=TOKEN
#
# The task stands for whatever gives you a cluster's credentials: an installer, a cloud's command line.

server = var("server", help = "The URL of the API server")
ca_file = var("ca_file", help = "The certificate that the API server is checked against")
token = var("token", secret = True, help = "A bearer token")

credentials = null_resource("cluster").provision("credentials", [
    local_exec(["umask 077", "cat > kubeconfig"], stdin = json.encode({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
        "clusters": [{"name": "main", "cluster": {"server": server, "certificate-authority": ca_file}}],
        "users": [{"name": "main", "user": {"token": token}}],
    })),
])

# Until that task has run, the plan shows what this provider manages as deferred.
kubernetes = provider("hashicorp/kubernetes", version = "~> 3.1", depends_on = [credentials], config_path = path("kubeconfig"))

namespace = kubernetes.data.namespace_v1("default", metadata = {"name": "default"})

settings = kubernetes.config_map_v1(
    "settings",
    metadata = {"name": "settings", "namespace": namespace.id},
    data = {"greeting": var("greeting", default = "hello")},
)

output("uid", settings.metadata[0]["uid"])
