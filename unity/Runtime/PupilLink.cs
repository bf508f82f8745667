using System;
using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>The connection to Pupil and the head's pose, which the other components share. See HmdEyesLink.</summary>
    public abstract class PupilLink : MonoBehaviour
    {
        [Tooltip("The headset's camera. Empty means the main camera.")]
        public Transform head;

        [Tooltip("From rendering a frame to showing it. Poses are stamped this much later.")]
        public float secondsToDisplay;

        /// <summary>Gives the topic and fields of each message from Pupil.</summary>
        public event Action<string, Dictionary<string, object>> Received = delegate { };

        /// <summary>Gives the head's pose just before each frame is rendered, while connected.</summary>
        public event Action<HeadPose> Rendering = delegate { };

        /// <summary>Asks for whatever is held back, because the recording or the connection may be about to end.</summary>
        public event Action Flushing = delegate { };

        /// <summary>Gives the last chance to send.</summary>
        public event Action Disconnecting = delegate { };

        public abstract bool IsConnected { get; }

        /// <summary>The present on Pupil's clock.</summary>
        public abstract double NowS { get; }

        /// <summary>The head's transform, or null while there is no camera.</summary>
        public Transform Head => head != null ? head : Camera.main != null ? Camera.main.transform : null;

        /// <summary>Sends without waiting. Messages arrive in order, and are dropped while not connected.</summary>
        public abstract void Publish(string topic, Dictionary<string, object> fields);

        public void Notify(string subject, Dictionary<string, object> fields = null)
        {
            var notification = fields ?? new Dictionary<string, object>();
            notification["subject"] = subject;
            Publish("notify." + subject, notification);
        }

        /// <summary>Sends a notification that Capture also saves in a running recording.</summary>
        public void Record(string subject, Dictionary<string, object> fields)
        {
            fields["record"] = true;
            fields["timestamp"] = NowS;
            Notify(subject, fields);
        }

        public void Flush() => Flushing();

        protected void Deliver(string topic, Dictionary<string, object> fields) => Received(topic, fields);

        protected void AnnounceDisconnection()
        {
            Flushing();
            Disconnecting();
        }

        protected virtual void OnEnable() => Application.onBeforeRender += SampleHead;

        protected virtual void OnDisable() => Application.onBeforeRender -= SampleHead;

        void SampleHead()
        {
            Transform current = Head;
            if (IsConnected && current != null)
                Rendering(new HeadPose(NowS + secondsToDisplay, current.position, current.rotation, current.lossyScale.x));
        }
    }
}
