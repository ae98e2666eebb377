// `backoff URL` asks three times, and waits 0.3 s and 0.6 s in between: Go runs in real time.
package main

import (
	"net/http"
	"os"
	"time"
)

func main() {
	for _, wait := range []time.Duration{300, 600, 0} {
		if reply, err := http.Get(os.Args[1]); err == nil && reply.StatusCode == 200 {
			return
		}
		time.Sleep(wait * time.Millisecond)
	}
	os.Exit(1)
}
