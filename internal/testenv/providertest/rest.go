package providertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// StartREST starts an API for the restapi provider. POST /things stores a JSON object and returns
// its id, which counts from 1; GET, PUT and DELETE /things/ID do the rest.
func StartREST(testing.TB, string) (*Service, error) {
	api := &restAPI{things: map[string][]byte{}}
	routes := http.NewServeMux()
	routes.Handle("POST /things", api)
	routes.Handle("/things/{id}", api)
	server := httptest.NewServer(routes)
	return &Service{URL: server.URL, client: server.Client(), stops: []func(){server.Close}}, nil
}

type restAPI struct {
	mu     sync.Mutex
	things map[string][]byte
	made   int
}

func (a *restAPI) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	id := request.PathValue("id")
	if request.Method == http.MethodPost {
		a.made++
		id = strconv.Itoa(a.made)
	} else if a.things[id] == nil {
		http.NotFound(w, request)
		return
	}
	switch request.Method {
	case http.MethodGet:
		_, _ = w.Write(a.things[id]) // the client reports an answer that is cut short
	case http.MethodDelete:
		delete(a.things, id)
	default:
		thing, err := io.ReadAll(request.Body)
		if err != nil || !json.Valid(thing) {
			http.Error(w, "the body is not JSON", http.StatusBadRequest)
			return
		}
		a.things[id] = thing
		fmt.Fprintf(w, `{"id": %q}`, id)
	}
}
