class Plugin:
    order, alive = 0.5, True
    family = None  # starting a plugin ends the others of its family, or else of its class

    def __init__(self, g_pool):
        self.g_pool = g_pool

    def recent_events(self, events): ...
    def on_notify(self, notification): ...
    def cleanup(self): ...

    def get_init_dict(self):
        return {}

    def notify_all(self, notification):
        self.g_pool.ipc_pub.notify(notification)


class System_Plugin_Base(Plugin):
    pass
