package main

import "time"

func sleepInC(time.Duration) { panic("this is the static program") }
