"""A small library: static sites, each with a page and a line in the host's index."""

load("@std//files.star", "line_in_file")

def site(name, title, port = 80):
    """Returns the steps that publish one site.

    Args:
      name: the site's folder.
      title: the heading of its page.
      port: the port that the index gives for it.
    """
    if port < 1 or port > 65535:
        fail("port must be from 1 to 65535, not %d" % port)
    return [
        # path() starts beside this file, wherever the library was loaded from.
        file("sites/%s/index.html" % name, content = template(path("templates/index.html"), title = title)),
        line_in_file("sites/index", "%s %d" % (name, port), match = "^%s " % name),
    ]
