# main.star, once index.tf has moved to Starlark. The resource keeps its address, so the plan is empty.

project = terraform_module("", ".")

provider("hashicorp/local").file(
    "index",
    filename = "out/index.txt",
    content = "\n".join(project.pages) + "\n",
)
