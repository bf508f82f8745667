using System.Collections.Generic;
using System.Globalization;
using MessagePack;
using NetMQ;
using NetMQ.Sockets;
using PupilLabs;
using UnityEngine;
using Stopwatch = System.Diagnostics.Stopwatch;

namespace EyetrackVR
{
    /// <summary>Connects the package to the Pupil that hmd-eyes is connected to.</summary>
    [AddComponentMenu("eyetrack_vr/Hmd Eyes Link")]
    public sealed class HmdEyesLink : PupilLink
    {
        const double ClockStepS = 1, ClockWaitS = 0.001;
        const double SilenceS = 10;  // after which Pupil counts as gone
        static readonly string[] Topics =
        {
            "gaze.3d.", "notify.calibration.successful", "notify.calibration.failed", "notify.eyetrack_vr.status",
            "notify.eyetrack_vr.error", "notify.eyetrack_vr.eye.status", "notify.eyetrack_vr.look.result",
            "notify.eyetrack_vr.validation.result",
        };

        [Tooltip("From hmd-eyes' Connection or Gaze Tracker prefab. Empty means the one on this object or below it.")]
        public RequestController requestController;

        // Time.realtimeSinceStartup is a float, which after a few hours counts in whole milliseconds.
        readonly Stopwatch local = Stopwatch.StartNew();
        PupilClock clock = new PupilClock();
        Publisher publisher;
        SubscriberSocket subscriber;  // hmd-eyes opens one for each topic, which loses the order of messages
        RequestSocket clockSocket;  // hmd-eyes' own would hold up the frame while Pupil is busy
        double askedS;
        bool asking;

        public override bool IsConnected => publisher != null && clock.IsSet && !(asking && LocalS - askedS > SilenceS);

        public override double NowS => LocalS + clock.OffsetS;

        double LocalS => local.Elapsed.TotalSeconds;

        public override void Publish(string topic, Dictionary<string, object> fields) => publisher?.Send(topic, fields);

        protected override void OnEnable()
        {
            if (requestController == null)
                requestController = GetComponentInChildren<RequestController>();
            if (requestController == null)
            {
                Debug.LogError("HmdEyesLink needs the RequestController of hmd-eyes.", this);
                enabled = false;
                return;
            }
            requestController.OnDisconnecting += Close;
            base.OnEnable();
        }

        protected override void OnDisable()
        {
            base.OnDisable();
            if (requestController != null)
                requestController.OnDisconnecting -= Close;
            Close();
        }

        void Update()
        {
            if (publisher == null && requestController.IsConnected)
                Open();
            if (publisher != null)
                FollowClock();
            var message = new NetMQMessage();
            while (subscriber != null && subscriber.TryReceiveMultipartMessage(ref message))
                Deliver(message[0].ConvertToString(), MessagePackSerializer.Deserialize<Dictionary<string, object>>(message[1].ToByteArray()));
        }

        void Open()
        {
            requestController.StartPlugin("Annotation_Capture");
            publisher = new Publisher(requestController);
            subscriber = new SubscriberSocket(requestController.GetSubConnectionString());
            foreach (string topic in Topics)
                subscriber.Subscribe(topic);
            clockSocket = new RequestSocket($">tcp://{requestController.IP}:{requestController.PORT}");
            clock = new PupilClock();
            asking = false;
        }

        void Close()
        {
            if (publisher == null)
                return;
            AnnounceDisconnection();
            publisher.Destroy();
            subscriber.Close();
            clockSocket.Close();
            publisher = null;
            subscriber = null;
        }

        void FollowClock()
        {
            if (!asking && (!clock.IsSet || LocalS - askedS > ClockStepS))
            {
                askedS = LocalS;
                asking = clockSocket.TrySendFrame("t");
            }
            // A quick answer pins the clock best. A slow one is collected on a later frame.
            string answer = null;
            while (asking && !clockSocket.TryReceiveFrameString(out answer) && LocalS - askedS < ClockWaitS) { }
            if (answer == null)
                return;
            clock.Update(askedS, double.Parse(answer, CultureInfo.InvariantCulture), LocalS);
            asking = false;
        }
    }
}
