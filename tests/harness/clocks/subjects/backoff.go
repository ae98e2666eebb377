// `backoff URL [HOW]` asks four times, and waits 1 s, 8 s and 64 s in between. An attempt has ten minutes.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func wait(how string, span time.Duration) {
	switch how {
	case "context":
		within, cancel := context.WithTimeout(context.Background(), span)
		defer cancel()
		<-within.Done()
	case "ticks":
		ticker := time.NewTicker(span / 4)
		defer ticker.Stop()
		for tick := 0; tick < 4; tick++ {
			<-ticker.C
		}
	case "deaf":
		signal.Ignore(syscall.SIGURG)
		time.Sleep(span)
	case "in_c":
		sleepInC(span)
	default:
		time.Sleep(span)
	}
}

func main() {
	client := http.Client{Timeout: 10 * time.Minute}
	for _, seconds := range []time.Duration{1, 8, 64, 0} {
		if reply, err := client.Get(os.Args[1]); err == nil {
			body, err := io.ReadAll(reply.Body)
			if err == nil && reply.StatusCode == 200 {
				fmt.Println(string(body))
				return
			}
			if date, err := http.ParseTime(reply.Header.Get("Retry-After")); err == nil {
				time.Sleep(time.Until(date))
				continue
			}
		}
		wait(os.Args[len(os.Args)-1], seconds*time.Second)
	}
	os.Exit(1)
}
