"""The server's side of NTLM and Kerberos, by pyspnego, which shares no code with the client.

Each line of input is a request in JSON, and gets one line in answer.
"""

import json
import sys
from base64 import b64decode, b64encode

import spnego
from spnego.channel_bindings import GssChannelBindings

contexts = {}


def serve(verb, key, header, data):
    if verb == "step":
        if key not in contexts:
            contexts[key] = spnego.server(
                protocol="ntlm" if data.startswith(b"NTLMSSP") else "negotiate",
                channel_bindings=GssChannelBindings(application_data=header) if header else None,
            )
        return {"Data": contexts[key].step(data), "Complete": contexts[key].complete}
    if verb == "seal":
        sealed = contexts[key].wrap_winrm(data)
        return {"Header": sealed.header, "Data": sealed.data}
    return {"Data": contexts[key].unwrap_winrm(header, data)}


for line in sys.stdin:
    request = json.loads(line)
    try:
        answer = serve(request["Verb"], request["Key"], b64decode(request["Header"] or ""), b64decode(request["Data"] or ""))
    except Exception as error:
        contexts.pop(request["Key"], None)
        answer = {"Error": repr(error)}
    print(json.dumps(answer, default=lambda data: b64encode(data).decode()), flush=True)
