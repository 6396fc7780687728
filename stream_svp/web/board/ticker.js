// A worker, since a browser slows the timers of a hidden tab to one a minute.
setInterval(() => postMessage(null), 1000);
