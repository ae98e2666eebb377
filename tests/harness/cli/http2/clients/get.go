// Gets UPSTREAM_URL with Go's own client, which speaks HTTP/2 under TLS, and prints how that ended.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

func get() (string, error) {
	client := http.Client{Timeout: 10 * time.Second}
	reply, err := client.Get(os.Getenv("UPSTREAM_URL") + "/item")
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if !json.Valid(body) {
		return "bad json", err
	}
	return fmt.Sprint(reply.StatusCode), err
}

func main() {
	ending, err := get()
	var ofNetwork net.Error
	if errors.As(err, &ofNetwork) && ofNetwork.Timeout() {
		ending = "timeout"
	} else if err != nil {
		ending = "broken"
	}
	fmt.Println(ending)
}
