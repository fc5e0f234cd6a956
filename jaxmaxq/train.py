from jaxmaxq.commands.application import application
from jaxmaxq.commands.train import train

if __name__ == "__main__":
    application(train)()
