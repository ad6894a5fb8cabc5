import psutil

from tests.support.harness import eventually


def test_serve_says_why_it_stops_when_web_processes_keep_dying(server):
    main = psutil.Process(server.process.pid)

    def kill_web_processes():
        try:
            for child in main.children():
                if not any("child_processes" in part or "resource_tracker" in part for part in child.cmdline()):
                    child.kill()
        except psutil.NoSuchProcess:
            pass
        return server.process.poll() is not None

    eventually(kill_web_processes)
    log = server.log.read_text()
    assert server.process.returncode == 1
    assert "Unexpected exit" in log and "a web process died again" in log
